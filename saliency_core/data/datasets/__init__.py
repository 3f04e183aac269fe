"""A reader for each publisher's layout, and one for the native layout."""
