"""Commands, routes and configuration: the only place where the parts are put together."""
