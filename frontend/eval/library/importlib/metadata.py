from _native import _import_module


class PackageNotFoundError(ModuleNotFoundError):
    pass


def version(distribution_name):
    """That of a package which tirc does not have is unknown."""
    return _import_module(distribution_name.replace("-", "_")).__version__
