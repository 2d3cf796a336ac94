"""Read nested records as tables of their leaf fields: JSON, GeoJSON, YAML, Avro and XML."""
