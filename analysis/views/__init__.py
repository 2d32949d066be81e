"""What a report shows of each task. A subclass of `View` here is found by its `task`."""
