"""The only code that imports Ray. Nothing is imported here: `startup` must run before Ray loads."""
