// ES modules get the CommonJS build, so that a program that uses both has one of each class.

import touchline from "./index.js";

export * from "./index.js";
export default touchline;
