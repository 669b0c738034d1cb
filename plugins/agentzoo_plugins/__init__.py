"""The built-in plugins. They use the public API only, as anyone else's would."""
