export PATH := $(PATH):$(HOME)/.cargo/bin
TARGET := $(abspath $(or $(CARGO_TARGET_DIR),target))
export TOUCHLINE_BIN := $(TARGET)/debug
RELEASED_PROTO := tests/released/proto.binpb
BENCH := $(TARGET)/bench

.PHONY: demo test test-phone soak soak-browsers fuzz lint surface generate bundles bench bench-desktop install sdks build rigs setup

demo: build ## Drive the bundled app through the gateway
	node examples/demo/run.mjs

test: sdks rigs ## Run every test
	cargo test --locked --workspace
	node --test --test-concurrency=1 mcp-gateway/tests/*.test.mjs sdk-node/tests/*.test.mjs
	.venv/bin/pytest --numprocesses 2 --dist loadgroup

test-phone: sdks ## Run the portable tests on a physical phone: PLATFORM=android or ios, and maybe DEVICE and APPIUM
	TEST_PHONE_PLATFORM=$(or $(PLATFORM),android) TEST_PHONE_ID=$(DEVICE) \
		TEST_PHONE_APPIUM=$(or $(APPIUM),http://127.0.0.1:4723) .venv/bin/pytest tests/test_any_phone.py

soak: sdks rigs ## Let 200 clients share 10 simulated phones; ARGS="--help" for options
	.venv/bin/python tests/crowd.py $(ARGS)

soak-browsers: sdks rigs ## Open 2,000 browser sessions, 30 at once, while processes are killed; ARGS="--help" for options
	cargo build --locked --release -p touchline
	.venv/bin/python bench/soak.py $(TARGET)/release/touchline $(ARGS)

fuzz: setup ## Fuzz each parser for SECONDS (180), or only PARSERS
	scripts/fuzz $(or $(SECONDS),180) $(PARSERS)

lint: sdks ## Run the linters and type checkers, and check that generated files are current
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- -D warnings
	scripts/cross-check
	scripts/lint-workflows
	npx biome ci --error-on-warnings
	node service/page/build.mjs --check
	node service/extension/build.mjs --check
	node service/dashboard/build.mjs --check
	npx tsc -p service/page
	npx tsc -p service/extension
	npx tsc -p service/dashboard
	npx tsc -p .
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	.venv/bin/mypy
	npx buf lint
	npx buf breaking --against $(RELEASED_PROTO)
	npx buf format --diff --exit-code
	$(TOUCHLINE_BIN)/touchline-generator --check

surface: sdks ## Record what has been added to the proto, the commands, the tools and the SDKs, for good
	[ ! -e $(RELEASED_PROTO) ] || npx buf breaking --against $(RELEASED_PROTO)
	npx buf build --exclude-source-info --output $(RELEASED_PROTO)
	.venv/bin/python tests/surface.py

generate: build ## Rewrite the SDKs' generated code and docs/api.md after a change in the proto or in touchline.aio
	$(TOUCHLINE_BIN)/touchline-generator

bundles: setup ## Rebuild the page scripts, the extension and the dashboard after a change in their sources or in the proto
	node service/page/build.mjs
	node service/extension/build.mjs
	node service/dashboard/build.mjs

bench: rigs ## Measure the SDKs, the gateway and the WebDriver endpoint beside their peers; ARGS="--help" for options
	python3 -m venv $(BENCH)/venv
	$(BENCH)/venv/bin/pip install -q -c requirements-dev.txt playwright psutil selenium ./sdk-python
	rm -rf $(BENCH)/node_modules/touchline $(BENCH)/package*.json
	npm install --silent --ignore-scripts --prefix $(BENCH) $$(cat bench/peers.txt) \
		$(BENCH)/$$(npm pack --silent --pack-destination $(BENCH))
	$(BENCH)/venv/bin/python bench/run.py $(BENCH) $(ARGS)

bench-desktop: sdks rigs ## Measure desktop snapshots beside a serial walk, and OCR against accessibility
	cargo build --locked --release -p touchline
	PYTHONPATH=tests .venv/bin/python bench/desktop.py $(TARGET)/release/touchline $(ARGS)

install: setup ## Put touchline and touchline-mcp in ~/.cargo/bin
	cargo install --locked --target-dir $(TARGET) --path service
	cargo install --locked --target-dir $(TARGET) --path mcp-gateway

sdks: export TOUCHLINE_PROFILE := dev
sdks: build .venv/installed ## Build both SDKs for tests: Python's in .venv, and Node's in sdk-node/dist
	.venv/bin/pip install -q --no-build-isolation --no-deps --editable sdk-python
	node sdk-node/build.mjs

build: setup
	cargo build --locked --workspace

.venv/installed: requirements-dev.txt | setup
	@echo "setup: installing the Python packages into .venv"
	python3 -m venv --clear .venv
	.venv/bin/pip install -q -r requirements-dev.txt
	touch $@

rigs: setup
	@scripts/setup rigs

setup:
	@scripts/setup
