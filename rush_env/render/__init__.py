"""Drawing games. `scene` says what lies where; text, pixels and the page only paint it."""
