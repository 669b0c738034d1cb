"""The algorithm base class, the collector and the plugin registry."""
