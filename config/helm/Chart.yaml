apiVersion: v2
name: mcp-outpost
description: MCP Events for any application, delivered by Hookdeck Outpost
type: application
version: 0.2.0
# For the sleep before a pod stops, which needs no shell.
kubeVersion: ">=1.30.0-0"
