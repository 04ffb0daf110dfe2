"""Writes sample code, in C and in Python, for the all-reduce that the report recommends."""

from .results import Way

TUNING_FIELDS = {
    "chunk": ".chunk_elements = {}",
    "algorithm": ".algorithm = QC_ALGORITHM_{}",
    "store": ".store = QC_STORE_{}",
    "active-workers": ".active_workers = {}",
}


def constant(word: str) -> str:
    return word.upper().replace("-", "_")


def c_format(way: Way) -> str:
    settings = way.settings
    rule = ", .mx_rule = QC_MX_FLOOR" if settings.get("mx-rule") == "floor" else ""
    return (
        f".format = {{.codes = QC_{constant(settings['format'])}, "
        f".scale = QC_SCALE_{constant(settings['scale'])}, "
        f".group_elements = {settings['group']}{rule}}}"
    )


def own_tuning(way: Way) -> dict[str, str]:
    """Returns the tuning axes that are not `auto`, which the sample call must set itself."""
    values = {axis: way.settings.get(axis, "auto") for axis in TUNING_FIELDS}
    return {axis: value for axis, value in values.items() if value != "auto"}


def is_in_place(way: Way) -> bool:
    return way.settings["in-place"] == "on"


def in_c(way: Way) -> str:
    """Writes the call in C, for `n` elements at `x`."""
    settings, tuning = way.settings, own_tuning(way)
    fields = [
        ".struct_bytes = sizeof(qc_call)",
        ".elements = n",
        ".input = x",
        f".output = {'x' if is_in_place(way) else 'y'}",
        f".input_type = QC_{constant(settings['in'])}",
        f".output_type = QC_{constant(settings['out'])}",
    ]
    if way.is_quantized:
        fields.append(c_format(way))
    if way.case.is_per_host:
        fields.append(".sum = QC_SUM_PER_HOST")
    fields += [TUNING_FIELDS[axis].format(constant(value)) for axis, value in tuning.items()]
    workers = f" /* options.workers = {settings['workers']} */" * (settings["workers"] != "1")
    return f"qc_all_reduce(comm, &(qc_call){{{', '.join(fields)}}});{workers}"


def in_python(way: Way) -> str:
    """Writes the call in Python. For a case across hosts, writes code to create a PyTorch group."""
    settings, arguments = way.settings, []
    if way.is_quantized:
        rule = ', "floor"' if settings.get("mx-rule") == "floor" else ""
        arguments.append(
            f'format=qcoll.Format("{settings["format"]}", "{settings["scale"]}", '
            f"{settings['group']}{rule})"
        )
    if "hosts" in way.case.axes:
        arguments += ["min_elements=0"] * way.is_quantized
        arguments += [f'sum="{settings["sum"]}"', f"workers={settings['workers']}"]
        options = f"qcoll.GroupOptions({', '.join(arguments)})"
        return f'torch.distributed.new_group(backend="qcoll", pg_options={options})'
    tensors = ["x"] if is_in_place(way) else ["x", "y"]
    workers = f"  # Communicator(workers={settings['workers']})" * (settings["workers"] != "1")
    return f"comm.all_reduce({', '.join(tensors + arguments)}){workers}"
