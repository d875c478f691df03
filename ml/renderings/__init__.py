"""Finding faults in configurator renderings of one car model from one camera."""
