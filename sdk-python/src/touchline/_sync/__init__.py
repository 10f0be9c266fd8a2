"""The blocking API. All but `_wait` is generated from `touchline.aio`."""
