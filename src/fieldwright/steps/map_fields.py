"""The `map_fields` step: an entry for each source field, with JSONata."""

from __future__ import annotations

from fieldwright.mapping.map_fields_dialect import MapFieldsSettings, lower_map_fields
from fieldwright.steps.mapping import MappingStep


class MapFieldsStep(MappingStep[MapFieldsSettings]):
    """Builds a new record from each input record, leaving out nulls."""

    Config = MapFieldsSettings

    def prepare(self) -> None:
        site = self.site
        self.use(site.attempt(lower_map_fields, self.config, self.where, site.text, site.lookup_connector))
