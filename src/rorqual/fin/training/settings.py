"""Settings of training, which can be read without PyTorch."""

from pydantic import Field

from rorqual.settings import SeedSettings

EPOCHS = 50


class PaperRecipeSettings(SeedSettings):
    epochs: int = Field(default=EPOCHS, ge=1, le=1000, description="Passes of the paper's network over its windows.")


class TrainingSettings(PaperRecipeSettings):
    model: str = Field(
        default="default", description="The model to start from: 'default', 'paper', 'template' or an ONNX file."
    )
    from_scratch: bool = Field(default=False, description="Keep only that model's design, and train from nothing.")
    steps: int | None = Field(
        default=None, ge=1, le=20_000, description="Steps for the default network: 500 to fine-tune, 3000 from nothing."
    )
    simulated: float = Field(
        default=0.5,
        ge=0,
        lt=1,
        description="Share of the default network's examples that are simulated, to keep other oceans in mind.",
    )
