"""Seeded arrays and options of every awkward kind."""

import numpy as np

DTYPES = ["f4", "f2", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "?", "g", ">f8", ">i2", ">f4"]


class Maker:
    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)

    def chance(self, probability):
        return bool(self.rng.random() < probability)

    def pick(self, *options):
        return options[self.rng.integers(len(options))]

    def rarely(self, usual, *others):
        return self.pick(*others) if self.chance(0.1) else usual

    def size(self, most=70):
        edge = self.pick(0, 1, 1, 2, 15, 16, 17, 32, 33, 49, 385 if most == 70 else 3)
        return (
            min(edge, most * 6)
            if self.chance(0.15)
            else int(self.rng.integers(1, self.pick(most, most // 4 + 1) + 2))
        )

    def count(self, most):
        return self.rarely(int(self.rng.integers(1, most + 1)), 0, -1, 40, 1001, 2**31, 10**30)

    def policy(self):
        return self.pick("raise", "raise", "omit")

    def values(self, shape):
        rng = self.rng
        x = rng.standard_normal(shape)
        for _ in range(self.pick(0, 0, 1, 1, 2) if x.size else 0):
            one = (..., rng.integers(shape[-1]))
            match rng.integers(10):
                case 0:
                    x[self.pick(one, ...)] = self.pick(0, 1, 0.1)
                case 1:
                    x[one] = x[..., 0]
                case 2:
                    x = x[rng.integers(0, min(3, len(x)), len(x))]
                case 3:
                    x[self.pick(one, ...)] *= self.pick(
                        1e-320, 1e-300, 1e-160, 1e-20, 1e20, 1e160, 1e307
                    )
                case 4:
                    x += self.pick(1e3, 1e9, 1e17)
                case 5:
                    x.flat[rng.integers(x.size)] = self.pick(
                        np.nan, np.nan, np.inf, -np.inf, 1e30, -1e308
                    )
                case 6:
                    x = np.round(x)
                case 7:
                    x[rng.random(shape) < 0.7] = 0
                case 8:
                    x = np.sort(x, 0)
                case 9:
                    x *= 10.0 ** rng.uniform(-8, 8, shape[-1])
        return x

    def laid_out(self, x):
        match self.rng.integers(10):
            case 0:
                return np.asfortranarray(x)
            case 1:
                return np.flip(np.flip(x).copy())
            case 2:
                return np.repeat(x, 3, -1)[..., ::3]
            case 3:  # Unaligned.
                moved = np.zeros(x.nbytes + 1, np.uint8)[1:].view(x.dtype).reshape(x.shape)
                moved[...] = x
                return moved
        return x

    def array(self, *shape):
        x = self.values(shape)
        if self.chance(0.25):
            dtype = np.dtype(self.pick(*DTYPES))
            x = (x if dtype.kind == "f" else np.nan_to_num(abs(x) * 9).clip(0, 120)).astype(dtype)
        if x.size and self.chance(0.02):
            return np.broadcast_to(x[:1], shape)
        x = self.laid_out(x)
        return np.ma.masked_where(self.rng.random(shape) < 0.05, x) if self.chance(0.02) else x

    def responses(self, n):
        return self.array(n, *(self.size(4),) * self.chance(0.4))

    def weights(self, n):
        return abs(self.array(n)) if self.chance(0.3) else None
