"""Reading people's data. A subclass of `Importer` here is found by its `task`."""
