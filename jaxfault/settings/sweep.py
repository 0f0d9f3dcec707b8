"""A study as its user writes it: a TOML file and overrides, in which any setting may be a list."""

import difflib
import itertools
import math
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Literal, get_origin, get_type_hints

from jaxfault.errors import InputError
from jaxfault.settings.fields import Section, Where, as_list, converted, setting
from jaxfault.settings.sections import FIELDS, Settings

MOST_TRIALS = 100_000
LARGEST_SEED = 2**31 - 2
SHORT_NAMES = {
    "epochs": "training.epochs",
    "test_every": "training.test_every",
    "data_dir": "data.dir",
    "sample_rate": "data.sample_rate",
    "channel": "data.channels",
}


@dataclass(frozen=True)
class Slurm(Section):
    partition: str = setting("", "submit the trials to this Slurm partition")
    minutes: int = setting(720, "a job's time limit; one that runs out is requeued and resumes", low=1)
    gpus: int = setting(0, "GPUs for each job", low=0)
    cpus: int = setting(2, "cores for each job", low=1)
    memory_gb: int | None = setting(None, "memory for each job", low=1)
    account: str = setting("", "the account to charge")
    most_jobs: int = setting(64, "jobs running at once", low=1)


STUDY_HELP = {
    "title": "the report's heading",
    "methods": "tfs, tfi, tfc, frozen, auto, spectrum, rms; a scheme may name its backbone, as in frozen:vgg16",
    "seeds": "a count, or a list of seeds",
    "baselines": "methods added to every study; none for no baseline",
    "paper": "zhang2022 or gbashi2024, to set that paper's figures beside the results",
}
ALL_FIELDS = FIELDS | {f"slurm.{entry.name}": entry for entry in fields(Slurm)}


@dataclass(frozen=True)
class Sweep:
    """Every method is tried with every seed in every cell. `swept` names the settings that differ between cells."""

    title: str
    paper: str
    methods: tuple[str, ...]
    seeds: tuple[int, ...]
    cells: tuple[Settings, ...]
    swept: tuple[str, ...]
    slurm: Slurm


def read_config(path: Path) -> dict[str, Any]:
    from charset_normalizer import from_bytes

    try:
        return tomllib.loads(str(from_bytes(path.read_bytes()).best()))
    except OSError as error:
        raise InputError(f"can't read the config {path}: {error.strerror}; give the path of a TOML file") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}") from None


def build_sweep(*layers: Mapping[str, Any]) -> Sweep:
    """Combine nested or dotted settings, later layers overriding earlier ones, and expand their lists."""
    values = {key: value for layer in layers for key, value in _flattened(layer)}
    study = {key: values.pop(key) for key in STUDY_HELP if key in values}
    slurm = Slurm(**{key[6:]: values.pop(key) for key in list(values) if key.startswith("slurm.")})
    methods = converted(study.get("methods", ["tfs", "tfi", "tfc"]), tuple[str, ...], "methods")
    baselines = converted(study.get("baselines", ["spectrum", "rms"]), tuple[str, ...], "baselines")
    methods = tuple(dict.fromkeys(name.lower() for name in methods + baselines if name.lower() != "none"))
    seeds = _seeds(study.get("seeds", 5))

    swept = {key: as_list(value) for key, value in values.items() if _is_swept(key, value)}
    count = math.prod(map(len, swept.values())) * len(methods) * len(seeds)
    if not 0 < count <= MOST_TRIALS:
        raise InputError(f"the study has {count:,} trials; give lists that make from 1 to {MOST_TRIALS:,}")
    cells = [_settings(values | dict(zip(swept, row, strict=True))) for row in itertools.product(*swept.values())]
    distinct = tuple({repr(cell): cell for cell in cells}.values())
    names = dict.fromkeys(_field_of(key) for key, options in swept.items() if len(options) > 1)
    paper = converted(study["paper"], Literal["zhang2022", "gbashi2024"], "paper") if study.get("paper") else ""
    title = converted(study.get("title", "jaxfault study"), str, "title")
    return Sweep(title, paper, methods, seeds, distinct, tuple(names), slurm)


def build_settings(values: Mapping[str, Any]) -> Settings:
    """One trial's settings, from nested or dotted values."""
    return _settings(dict(_flattened(values, known=FIELDS)))


def _flattened(
    table: Mapping[str, Any], prefix: str = "", known: Iterable[str] = (*STUDY_HELP, *ALL_FIELDS)
) -> Iterator[tuple[str, Any]]:
    for name, value in table.items():
        if isinstance(value, Mapping):
            yield from _flattened(value, f"{prefix}{name}.", known)
            continue
        section, *rest = f"{prefix}{name}".split(".", 2)  # A third part is a column's name, which keeps its spelling.
        key = ".".join([section, *rest[:1]]).replace("-", "_").lower()
        key = SHORT_NAMES.get(key, key)
        if key not in known or (rest[1:] and ALL_FIELDS.get(key, ALL_FIELDS["data.name"]).type != Where):
            same_ending = [other for other in known if other.endswith("." + key.rpartition(".")[2])]
            close = same_ending or difflib.get_close_matches(key, [*known, *SHORT_NAMES], 1)
            remedy = f"did you mean {close[0]}?" if close else "`jaxfault run --help` lists the settings"
            raise InputError(f"unknown setting {prefix}{name}; {remedy}")
        yield ".".join([key, *(column.lower() for column in rest[1:])]), value


def _field_of(key: str) -> str:
    return ".".join(key.split(".")[:2])


def _is_swept(key: str, value: Any) -> bool:
    """A list sweeps a single-valued setting; it takes a list of lists to sweep one that is a list already."""
    if not isinstance(value, list | tuple | range):
        return False
    kind = FIELDS[_field_of(key)].type
    if kind == Where or get_origin(kind) is tuple:
        return any(isinstance(item, list | tuple) for item in value)
    return True


def _settings(values: Mapping[str, Any]) -> Settings:
    tables: dict[str, dict[str, Any]] = {section.name: {} for section in fields(Settings)}
    for key, value in values.items():
        section, name, *column = key.split(".", 2)
        tables[section][name] = {**tables[section].get(name, {}), column[0]: value} if column else value
    return Settings(**{name: section(**tables[name]) for name, section in get_type_hints(Settings).items()})


def _seeds(value: Any) -> tuple[int, ...]:
    seeds = converted(value, tuple[int, ...], "seeds")
    if not isinstance(value, list | tuple | range):
        seeds = tuple(range(min(seeds[0], MOST_TRIALS + 1)))
    if not seeds or not 0 <= min(seeds) <= max(seeds) <= LARGEST_SEED:
        raise InputError(f"seeds is {value!r}; give a count from 1, or a list of whole numbers from 0")
    return tuple(dict.fromkeys(seeds))
