"""The files that each page of the manual takes for granted."""
