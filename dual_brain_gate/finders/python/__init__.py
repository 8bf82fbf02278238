"""Python references, checked by ty against the project and the packages that are really installed."""
