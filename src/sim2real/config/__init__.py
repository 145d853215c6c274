"""The config: what it holds, and how it is read."""

from sim2real.config.loading import FILE_KEYS, PRESETS, ConfigSource, load_config, parse_overrides
from sim2real.config.sections import Config, JointedConfig, RealSettings, config_of, stored_config

__all__ = [
    "FILE_KEYS",
    "PRESETS",
    "Config",
    "ConfigSource",
    "JointedConfig",
    "RealSettings",
    "config_of",
    "load_config",
    "parse_overrides",
    "stored_config",
]
