class Real:
    def __class_accepts__(value):
        return isinstance(value, (int, float))


class Integral(Real):
    def __class_accepts__(value):
        return isinstance(value, int)


Number = Real
