"""`sepbench separate`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from sepbench import InputError
from sepbench_cli.progress import progress_bar


def separate(
    mixture: Annotated[Path, Argument(metavar="MIX", help="A recording with two or more channels.")],
    method: Annotated[
        str, Option("--method", "-m", help="NAME, NAME:key=value,... or FILE.py:FUNCTION.")
    ] = "auto",
    n_sources: Annotated[int, Option("--n-sources", "-n", min=1, help="How many sources it holds.")] = 2,
    folder: Annotated[Path, Option("--output", "-o", metavar="DIR", help="Where to write them.")] = Path(),
    seed: Annotated[int, Option(min=0)] = 0,
    attend: Annotated[
        str | None, Option(metavar="CLASS", help="Put the best match for this class first.")
    ] = None,
    model: Annotated[Path | None, Option(metavar="FILE", help="The saliency model for --attend.")] = None,
    force: Annotated[bool, Option("--force", help="Replace earlier outputs.")] = False,
) -> None:
    """Separate one recording into MIX_1.wav, MIX_2.wav, ..."""
    import sepbench
    from sepbench.audio import read_audio, write_audio
    from sepbench.plugin.method_spec import parse_method
    from sepbench.plugin.parameters import check_values
    from sepbench.plugin.registry import load_plugin

    spec = parse_method(method)
    params = check_values(spec.name, load_plugin(spec.name).parameters, spec.values)
    if attend:
        saliency_model = sepbench.saliency.load(model) if model else sepbench.saliency.default_model()
        saliency_model.require_class(attend)
    if not force and (earlier := folder / f"{mixture.stem}_1.wav").exists():
        raise InputError(f"{earlier} exists. Choose another folder with -o, or pass --force")
    with progress_bar(f"Separating with {spec.name}"):
        samples, sample_rate = read_audio(mixture)
        folder.mkdir(parents=True, exist_ok=True)
        try:
            estimates = sepbench.separate(samples, sample_rate, spec.name, n_sources, seed, **params)
        except InputError as error:
            raise InputError(f"{mixture}: {error}") from None
        if attend:
            estimates = sepbench.saliency.attend_first(estimates, sample_rate, attend, saliency_model)
    for number, estimate in enumerate(estimates, 1):
        write_audio(path := folder / f"{mixture.stem}_{number}.wav", estimate, sample_rate)
        print(path)
