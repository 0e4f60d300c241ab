"""One class for each kind of storage. Other code uses them through `transforms.io.storage`."""
