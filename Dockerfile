# `.ci/release` builds this, in a folder where it has laid out the files. See docs/releasing.md.
FROM scratch
# glibc, libgcc, the certificate authorities, the user's name and /tmp. There is no shell.
COPY root /
COPY --chown=65532:65532 data /data
COPY mcp-outpost /usr/local/bin/mcp-outpost
# The file is named, so that a container without one stops and does not serve the open example.
ENV PATH=/usr/local/bin \
    MCP_OUTPOST_CONFIG=/etc/mcp-outpost/mcp-outpost.toml \
    MCP_OUTPOST_SERVER__LISTEN=0.0.0.0:8080 \
    MCP_OUTPOST_INTERNAL__LISTEN=0.0.0.0:8081
USER 65532:65532
WORKDIR /data
VOLUME /data
EXPOSE 8080 8081
ENTRYPOINT ["/usr/local/bin/mcp-outpost"]
CMD ["serve"]
