"""Half-lives and dose coefficients. docs/dose.md says how far each has been checked."""

from dataclasses import dataclass

YEAR = 365.2422  # days, as in the `radioactivedecay` package
# Ambient dose equivalent H*(10) per air kerma at 662 keV, from the empirical function of ICRU Report 47.
SIEVERT_PER_GRAY = 1.20
GRAY_PER_ROENTGEN = 2.58e-4 * 33.97  # C/kg in a roentgen, times J/C to ionise dry air
# µSv/h: the natural part of Japan's 0.23 µSv/h level. It is low, so the deposit errs on the high side.
NATURAL_BACKGROUND = 0.04


@dataclass(frozen=True)
class Nuclide:
    half_life: float  # days (ICRP Publication 107)
    # Air kerma rate at 1 m per deposit, in (µGy/h)/(kBq/m²), for a relaxation depth of 1 g/cm²
    # (JAEA-Technology 2012-036, p. 51). None where that source gives no figure.
    kerma: float | None = None

    def left_after(self, days: float) -> float:
        """The share of the activity left, 2^(−t/T). Negative days go back in time."""
        return 2.0 ** (-days / self.half_life)


NUCLIDES = {
    "Cs-137": Nuclide(30.1671 * YEAR, 1.73e-3),
    "Cs-134": Nuclide(2.0648 * YEAR, 4.44e-3),
    "I-131": Nuclide(8.0207),
    "Co-60": Nuclide(5.2713 * YEAR),
}
# Activity ratios and the day on which they held (JAEA-Technology 2012-036).
NAMED_MIXES = {"fukushima": ({"Cs-137": 1.0, "Cs-134": 0.917}, "2011-08-13")}
