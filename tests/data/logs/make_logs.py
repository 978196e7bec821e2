"""Writes the logs in this folder with Inspect and lm-evaluation-harness, using their mock models.

pip install inspect-ai lm-eval; python make_logs.py
"""

import json
import shutil
import tempfile
from contextlib import chdir
from pathlib import Path

HERE = Path(__file__).resolve().parent
QUESTIONS = [
    {"question": f"Is {n} even?", "gender": ["female", "male"][n % 2], "label": n // 2 % 2}
    for n in range(24)
]
TASK = """task: parity
dataset_path: json
dataset_kwargs: {data_files: {test: questions.jsonl}}
test_split: test
output_type: multiple_choice
doc_to_text: question
doc_to_target: label
doc_to_choice: ["no", "yes"]
metric_list: [{metric: acc}, {metric: f1}]
"""


def with_inspect(log_format):
    from inspect_ai import Task, eval
    from inspect_ai.dataset import Sample
    from inspect_ai.model import ModelOutput, ModelUsage, get_model
    from inspect_ai.scorer import match

    def reply(messages, *_):
        """Wrong on half of the even numbers."""
        number = int(messages[-1].text.split()[1])
        output = ModelOutput.from_content("mockllm", "yes" if number % 4 else "no")
        return output.model_copy(update={"usage": ModelUsage(output_tokens=1)})

    samples = [
        Sample(input=each["question"], target="yes", metadata={"gender": each["gender"]})
        for each in QUESTIONS[: 12 if log_format == "eval" else 4]
    ]
    model = get_model("mockllm/model", custom_outputs=reply)
    task = Task(samples, scorer=match(), name="parity", epochs=2 if log_format == "eval" else 1)
    (log,) = eval(task, model, log_dir="logs", log_format=log_format, display="none")
    shutil.copy(log.location, HERE / f"inspect.{log_format}")


def with_harness():
    from lm_eval import simple_evaluate
    from lm_eval.loggers import EvaluationTracker
    from lm_eval.tasks import TaskManager

    Path("questions.jsonl").write_text("\n".join(map(json.dumps, QUESTIONS)))
    Path("parity.yaml").write_text(TASK)
    tracker, tasks = EvaluationTracker("out"), TaskManager(include_path=".", include_defaults=False)
    results = simple_evaluate(
        "dummy", tasks=["parity"], task_manager=tasks, evaluation_tracker=tracker, bootstrap_iters=0
    )
    samples = results.pop("samples")
    tracker.save_results_aggregated(results, samples)
    tracker.save_results_samples("parity", samples["parity"])
    shutil.copy(next(Path("out").rglob("samples_*.jsonl")), HERE / "harness.jsonl")
    print(results["results"])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        with_inspect("eval")
        with_inspect("json")
        with_harness()
