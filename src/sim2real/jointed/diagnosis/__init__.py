"""Why a run on legs went badly. Each usual cause is tested against the log."""
