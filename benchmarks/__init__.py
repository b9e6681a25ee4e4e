"""Speed and quality, measured. See docs/performance.md."""
