# From the repository's root: docker build -f deploy/Dockerfile -t touchline:0.1.0 .
FROM rust:1.95-bookworm AS build
# Debian has no package of it.
RUN cargo install --locked --root /out geckodriver
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry --mount=type=cache,target=/src/target \
    cargo build --locked --release -p touchline -p touchline-mcp \
    && cp target/release/touchline target/release/touchline-mcp /out/bin/

FROM debian:bookworm-slim
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
        ca-certificates chromium chromium-driver chromium-headless-shell curl ffmpeg firefox-esr fonts-liberation \
        fonts-noto-cjk fonts-noto-color-emoji tini webkit2gtk-driver xvfb \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --create-home touchline \
    && install -d -o touchline -g touchline /data
COPY --from=build /out/bin/ /usr/local/bin/
COPY LICENSE NOTICE /usr/share/doc/touchline/
ENV TOUCHLINE_DATA_DIR=/data TOUCHLINE_LOG_FORMAT=json
USER 10001:10001
WORKDIR /home/touchline
VOLUME /data
EXPOSE 7420
# It reaps the processes that a killed browser leaves, and passes SIGTERM on.
ENTRYPOINT ["tini", "--"]
CMD ["touchline", "serve", "--listen", "0.0.0.0:7420"]
