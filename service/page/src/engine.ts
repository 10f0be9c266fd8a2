// The few places where engines differ in ways that no feature test shows.

export const isGecko = CSS.supports("-moz-appearance", "none");
export const isWebKit = navigator.vendor.startsWith("Apple");
