"""Questions that take many fits of one text: how groups differ, and how sure a result is."""
