import package

from .. import settings


def area():
    return settings.TILE**2


def circular():
    return package.WIDTH
