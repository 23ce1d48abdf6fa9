"""A package, so that its tests share one browser and end its event loop before other tests start theirs."""
