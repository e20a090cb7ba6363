FROM rust:1.95-trixie AS build
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry --mount=type=cache,target=/src/target \
    cargo install --locked --path . --root /out && mkdir /out/data

FROM gcr.io/distroless/cc-debian13:nonroot
COPY --from=build /out/bin/mcp-outpost /usr/local/bin/
COPY --from=build --chown=65532:65532 /out/data /data
# The file is named, so that a container without one stops and does not serve the open example.
ENV MCP_OUTPOST_CONFIG=/etc/mcp-outpost/mcp-outpost.toml \
    MCP_OUTPOST_SERVER__LISTEN=0.0.0.0:8080 \
    MCP_OUTPOST_INTERNAL__LISTEN=0.0.0.0:8081 \
    MCP_OUTPOST_STORE__URL=/data/mcp-outpost.db
VOLUME /data
EXPOSE 8080 8081
ENTRYPOINT ["mcp-outpost"]
CMD ["serve"]
