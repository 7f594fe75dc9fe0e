from annotations.access.viewer import Owner
from annotations.predictions.reading import INCLUSION, model_predictions


def current_predictions(study):
    """By model and item: the answer, and the confidence in its inclusion and in each dimension that it labels."""

    def confidences(predicted):
        keys = [INCLUSION, *(key for bug in predicted.answer.bugs for key in bug)]
        return {key: predicted.confidence(key) for key in keys}

    return {
        name: {id: (each.answer, confidences(each)) for id, each in given.items()}
        for name, given in model_predictions(Owner(study)).items()
    }
