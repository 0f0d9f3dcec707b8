"""`jaxfault data`: list or download the public data sets and the pretrained weights."""

import argparse
import os

from jaxfault import storage
from jaxfault.cli.options import add_cache_option
from jaxfault.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True, metavar="ACTION")
    listing = actions.add_parser("list", help="show each one's size, licence and citation, and whether it is cached")
    download = actions.add_parser("download", help="fetch some into the cache, for machines without a network")
    download.add_argument("names", nargs="+", metavar="NAME", help="cwru, uconn, nrel, resnet50 or vgg16")
    for place in (parser, listing, download):
        add_cache_option(place)


def execute(arguments: argparse.Namespace) -> int:
    if arguments.action == "list":
        _list()
    else:
        _download([name.lower() for name in arguments.names])
    return 0


def _list() -> None:
    from jaxfault.cli.tables import print_table
    from jaxfault.datasets import cache
    from jaxfault.datasets.catalog import PUBLIC_SETS, SIMULATED_SETS
    from jaxfault.models import pretrained

    def fetched(megabytes: float, cached: bool, licence: str) -> tuple[str, str, str]:
        return f"{megabytes:,.0f} MB", "yes" if cached else "no", licence

    rows = [
        (name, public.summary, *fetched(public.megabytes, cache.is_cached(public), public.licence))
        for name, public in PUBLIC_SETS.items()
    ]
    rows += [
        (name, "ImageNet weights", *fetched(weights.megabytes, pretrained.is_cached(name), weights.licence))
        for name, weights in pretrained.WEIGHTS.items()
    ]
    rows += [(name, recipe.summary, "", "built in", "MIT") for name, recipe in SIMULATED_SETS.items()]
    print_table(("name", "content", "size", "cached", "licence"), rows)
    print()
    citations = [(name, public.citation) for name, public in PUBLIC_SETS.items()]
    citations += [(name, weights.citation) for name, weights in pretrained.WEIGHTS.items()]
    print_table(("name", "cite"), citations)
    print(f"\nCache: {storage.cache_folder()}")


def _download(names: list[str]) -> None:
    from jaxfault.datasets import cache
    from jaxfault.datasets.catalog import PUBLIC_SETS, SIMULATED_SETS
    from jaxfault.models import pretrained

    known = [*PUBLIC_SETS, *pretrained.WEIGHTS]
    for name in names:  # All of them first, so that a slip in the last doesn't wait for a long download.
        if name not in known and name not in SIMULATED_SETS:
            raise InputError(f"there is nothing to download called {name!r}; choose from {', '.join(known)}")
    for name in dict.fromkeys(names):
        if name in SIMULATED_SETS:
            print(f"{name}: built in, nothing to download")
        elif public := PUBLIC_SETS.get(name):
            _credit(name, cache.fetch(public), public.licence, public.citation)
        else:
            weights = pretrained.WEIGHTS[name]
            _credit(name, pretrained.fetch(name), weights.licence, weights.citation)


def _credit(name: str, path: os.PathLike, licence: str, citation: str) -> None:
    print(f"{name}: {path}\n  licence: {licence}\n  cite: {citation}")
