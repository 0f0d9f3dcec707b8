"""What a file says about its sample rate, in a field or a header line, and whether all that is said agrees."""

import math
import re
from collections.abc import Sequence
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

from jaxfault.errors import InputError

SECONDS = {
    **dict.fromkeys(["s", "sec", "secs", "second", "seconds"], 1.0),
    **dict.fromkeys(["ms", "msec", "millis", "millisecond", "milliseconds"], 1e-3),
    **dict.fromkeys(["us", "μs", "usec", "micros", "microsecond", "microseconds"], 1e-6),
    **dict.fromkeys(["ns", "nsec", "nanosecond", "nanoseconds"], 1e-9),
    **dict.fromkeys(["min", "minutes"], 60.0),
}
_HERTZ = {
    **dict.fromkeys(["hz", "hertz", "sps", "s/s", "sa/s", "1/s", "samples/s", "samples/sec", "samples/second"], 1.0),
    **dict.fromkeys(["khz", "k", "ksps", "ks/s", "ksa/s"], 1e3),
    **dict.fromkeys(["mhz", "msps", "ms/s", "msa/s"], 1e6),
}
# A bare "rate" or "frequency" is missing on purpose: it is as often the shaft's.
_RATE_KEY = r"(?:sampl(?:e|ing)|scan|acquisition)[\s_-]?(?:rate|freq(?:uency)?)|abtast(?:rate|frequenz)|f_?s|sr|srate"
_STEP_KEY = r"(?:sampl(?:e|ing)|time)[\s_-]?(?:interval|period|step|increment)|dt|delta[ _]?[tx]|(?:wf|x)_?increment"
_KEY = rf"(?:(?P<rate>{_RATE_KEY})|{_STEP_KEY})(?:[\s_]*(?:in\s)?[(\[/]?(?P<unit>[a-zμ]+(?:/[a-z]+)?|1/s)[)\]]?)??"
_NUMBER = r"(?:\d{1,3}(?:[ '\u00a0\u202f]\d{3})+(?!\d)|\d*[.,]?\d+)(?:[.,]\d+)*(?:e[-+]?\d+)?"
_STATEMENT = re.compile(
    rf"(?<![^\W_]){_KEY}[\s:=\",;]+(?P<values>{_NUMBER}(?:\t{_NUMBER})*)(?![\d:-])\s*[(\[]?(?P<after>[a-zμ/]*)"
)
# A number without a unit that gives less than this may be in kHz or ms, or be something else.
_LOWEST_UNLABELLED = 100.0
_TOLERANCE = 1e-4


class Rate(NamedTuple):
    """A claim of `hertz` by `source`, which rounding may have put off by the fraction `error`.

    One whose unit is not `known` gives no rate, but still contradicts those that no unit would explain.
    """

    hertz: float
    source: str
    error: float = 0.0
    known: bool = True


def agreed_rate(rates: Sequence[Rate], path: Path) -> float | None:
    """The most exact of the claims, in Hz. A conflict is refused."""
    best = min((rate for rate in rates if rate.known), key=lambda rate: rate.error, default=None)
    if best is None:
        return None
    for rate in rates:
        if not rate.known:
            rate = rate._replace(hertz=rate.hertz * 1000.0 ** max(0, round(math.log(best.hertz / rate.hertz, 1000))))
        if not math.isclose(rate.hertz, best.hertz, rel_tol=_TOLERANCE + rate.error + best.error):
            raise InputError(
                f"{path}: the sample rate is {best.hertz:.10g} Hz by {best.source} but {rate.hertz:.10g} Hz "
                f"by {rate.source}; correct or remove the wrong one"
            )
    return best.hertz


def rate_of_step(seconds: float, source: str, *, error: float | None = None) -> Rate:
    """The rate of a time step that was rounded, by default to the digits that it shows."""
    if error is None:
        exact = math.isclose(1 / seconds, float(f"{1 / seconds:.6g}"), rel_tol=1e-12)
        last_digit = 10.0 ** int(Decimal(f"{seconds:.7g}").as_tuple().exponent)
        error = 0.0 if exact else min(last_digit / 2 / seconds, 0.02)
    # Instruments run at round rates, so the roundest one within the error is the one meant.
    candidates = (float(f"{1 / seconds:.{digits}g}") for digits in range(1, 18))
    hertz = next(rate for rate in candidates if abs(rate * seconds - 1) <= min(error, 1e-3) + 1e-9)
    return Rate(hertz, source, error)


def field_rates(name: str, value: object) -> list[Rate]:
    """The rate in a field such as `Fs = 25600` or `dt = "50 us"`, or in a line of text that the field holds."""
    name = re.sub(r"(?<=[a-z])(?=Sampl)", " ", name)
    return stated_rates(f"{name}: {value if isinstance(value, str) else format(value, '.10e')}")


def stated_rates(line: str, *, decimal: str = ".") -> list[Rate]:
    """The rates in a line such as `Sample rate: 25.6 kHz`. Tabs part its cells, and `decimal` is the file's mark."""
    rates = []
    for match in _STATEMENT.finditer(line[:1000].casefold()):
        units = _HERTZ if match["rate"] else SECONDS
        unit = match["unit"] if match["unit"] in units else match["after"]
        if unit not in units and (match["unit"] not in (None, "is", "of") or unit in ("v", "mv", "g", "rpm")):
            continue  # Such as "FS: 10 V", a full scale.
        for text in match["values"].split("\t"):
            value = _stated_number(text, decimal, scaled=units.get(unit, 1) != 1) * units.get(unit, 1)
            if 0 < value < math.inf:
                source = f"its {match['rate'] or 'time step'!r} entry"
                rate = Rate(round(value, 6), source) if match["rate"] else rate_of_step(value, source)
                if unit in units or rate.hertz >= _LOWEST_UNLABELLED:
                    rates.append(rate)
    return rates


def _stated_number(text: str, decimal: str, *, scaled: bool) -> float:
    text = re.sub(r"[\s']", "", text)
    if not scaled and re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", text):
        return math.nan if decimal in text else float(re.sub("[.,]", "", text))  # 25.600 may be either.
    *whole, fraction = re.split("[.,]", text)
    return float(f"{''.join(whole)}.{fraction}" if whole else fraction)
