"""The shape of tokens and pools."""

from dataclasses import dataclass, replace

from driftsim.streams.errors import DriftsimError
from driftsim.streams.options import option, validate


@dataclass(frozen=True)
class TokenSettings:
    nodes: int = option(16, "places in a token, the centre's included", "N", within=(2, 64))
    history: int = option(8, "earlier snapshots behind each pool and history", "L", within=(1, 16))
    pool: int = option(1500, "most centres in a window", "P", within=(1, 20_000))
    roster: str = option("recency", "order of a centre's contacts in its token", choices=("recency", "id"))
    free_places: int | None = option(
        None, "places kept for contacts that are not on the roster; by default 3/8 of --nodes", "F"
    )

    def __post_init__(self) -> None:
        validate(self)
        if not 0 <= self._free <= self.nodes - 2:
            raise DriftsimError(
                f"--free-places must be between 0 and {self.nodes - 2} with --nodes {self.nodes}, "
                f"not {self._free}"
            )

    @property
    def roster_contacts(self) -> int:
        """The most contacts that a roster holds."""
        return self.nodes - 1 - self._free

    def settled(self) -> "TokenSettings":
        """With the number of free places written out, so that a stored model depends on no default."""
        return replace(self, free_places=self._free)

    @property
    def _free(self) -> int:
        return 3 * self.nodes // 8 if self.free_places is None else self.free_places
