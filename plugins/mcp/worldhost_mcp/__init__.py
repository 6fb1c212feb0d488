"""MCP for worlds: `worldhost mcp` over stdio, and Streamable HTTP at each episode's `mcp_url`."""
