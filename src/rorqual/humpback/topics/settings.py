"""Every setting of the topic model, from sound to runs of one topic."""

from rorqual.errors import UsageError
from rorqual.humpback.topics.documents import DocumentSettings
from rorqual.humpback.topics.features import FeatureSettings, frame_step_s
from rorqual.humpback.topics.rost import RostSettings
from rorqual.humpback.topics.vocabulary import VocabularySettings

_MIN_RATE = 2000
_MAX_COUNTS = 250_000_000  # documents times topics: 1 GB


class ModelSettings(RostSettings, DocumentSettings, VocabularySettings, FeatureSettings):
    def min_rate(self) -> float:
        """The lowest sample rate that holds a useful part of the band."""
        return max(_MIN_RATE, 2.5 * self.low_hz)

    def document_words(self) -> int:
        """The whole number of frames that is nearest to `document_s`."""
        return max(1, round(self.document_s / frame_step_s(self)))

    def check_size(self, duration_s: float, max_hours: float) -> None:
        """Refuse audio that is too long to model at once."""
        if (hours := duration_s / 3600) > max_hours:
            raise UsageError(
                f"{hours:,.1f} hours of audio is over this command's limit of {max_hours:g}; give it fewer"
            )
        if duration_s / (self.document_words() * frame_step_s(self)) * self.topics > _MAX_COUNTS:
            raise UsageError(f"{hours:,.1f} hours make too many documents for {self.topics} topics; raise document_s")
