# Every use of Snakemake's undocumented attributes. None has a public equivalent in 9.27, which is
# why pyproject.toml allows only that minor version.

IS_MODULE = not workflow.modifier.is_main_snakefile()
IS_MAIN_PROCESS = workflow.is_main_process
IS_DRY_RUN = workflow.output_settings.dryrun


def get_config_sources():
    """Return the config files and the --config values, before Snakemake merges them.

    Snakemake reads subject 007, or a directory called 2.10, as a number.
    """
    settings = workflow.config_settings
    typed = dict(argument.split("=", 1) for argument in settings.config_args or ())
    verbatim = {name: typed[name].strip("'") or None for name in {"data", "out"} & typed.keys()}
    return list(settings.configfiles), {**settings.config, **verbatim}


def is_touch_run():
    return not IS_MODULE and workflow.touch


def limit_local_resources(core_count, memory_mb):
    """Cap --cores, and schedule by memory unless --resources already does."""
    limits = workflow.resource_settings
    if limits.cores and not limits.nodes:
        workflow.register_resource("_cores", min(limits.cores, core_count))
        if "mem_mb" not in workflow.global_resources:
            workflow.register_resource("mem_mb", memory_mb)


def is_local_run():
    return workflow.local_exec


def disable_rate_limit():
    """The limit protects a cluster. Locally its timers multiply with each job and delay the exit."""
    workflow.scheduler.job_rate_limiter = None
