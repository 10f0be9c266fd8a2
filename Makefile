export PATH := $(PATH):$(HOME)/.cargo/bin
export TOUCHLINE_BIN := $(abspath $(or $(CARGO_TARGET_DIR),target))/debug

.PHONY: demo test lint page install setup build

demo: build ## Drive the bundled app through the gateway
	node examples/demo/run.mjs

test: build ## Run every test
	cargo test --locked --workspace
	node --test --test-concurrency=1 mcp-gateway/tests/*.test.mjs

lint: setup ## Run the linters and type checkers, and check that generated files are current
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- -D warnings
	npx biome ci --error-on-warnings
	npx tsc -p service/page
	npx tsc -p .
	npx buf lint
	npx buf format --diff --exit-code
	node service/page/build.mjs --check

page: setup ## Rebuild the page scripts after a change in service/page/src
	node service/page/build.mjs

install: setup ## Put touchline and touchline-mcp in ~/.cargo/bin
	cargo install --locked --target-dir target --path service
	cargo install --locked --target-dir target --path mcp-gateway

build: setup
	cargo build --locked --workspace

setup:
	@scripts/setup
