"""Warnings at compile time go nowhere."""


def _ignore(*arguments, **options):
    pass


filterwarnings = simplefilter = warn = _ignore
