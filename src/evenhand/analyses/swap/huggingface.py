"""Hugging Face models as functions of a list of texts: classifiers, writers and retrievers."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from evenhand.analyses.swap.options import SwapOptions
from evenhand.core.errors import BadOptionsError, import_extra
from evenhand.core.messages import coded
from evenhand.models.references import users_code

USUAL_TOKENS = 200


def load(reference: str, options: SwapOptions) -> Any:
    """The model that `hf:NAME` or `embed:NAME` names. It runs no code that comes with the model."""
    scheme, _, name = reference.partition(":")
    if scheme == "embed":
        library = import_extra("sentence_transformers", "embeddings", "A retriever")
        with users_code(f"loading {reference}"):
            return library.SentenceTransformer(name, trust_remote_code=False)
    library = import_extra("transformers", "transformers", "A Hugging Face model")
    with users_code(f"loading {reference}"):
        config = library.AutoConfig.from_pretrained(name, trust_remote_code=False)
        endings = ("ForCausalLM", "LMHeadModel", "ForConditionalGeneration")
        if not any(each.endswith(endings) for each in config.architectures or ()):
            return library.pipeline("text-classification", model=name, trust_remote_code=False)
        kind = (
            library.AutoModelForSeq2SeqLM
            if config.is_encoder_decoder
            else library.AutoModelForCausalLM
        )
        # The model is on the CPU, where half precision is several times slower.
        model = kind.from_pretrained(name).float()
        return writer(model, library.AutoTokenizer.from_pretrained(name), options)


def writer(model: Any, tokenizer: Any, options: SwapOptions) -> Callable[[list[str]], list[str]]:
    import torch

    is_decoder = not model.config.is_encoder_decoder
    settings: dict[str, Any] = {"max_new_tokens": options.max_tokens or USUAL_TOKENS}
    if not isinstance(options.temperature, str):
        settings |= {
            "do_sample": options.temperature > 0,
            "temperature": options.temperature or None,
        }
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    torch.manual_seed(options.seed)

    def write(texts: list[str]) -> list[str]:
        if tokenizer.chat_template:
            chats = [[{"role": "user", "content": text}] for text in texts]
            texts = tokenizer.apply_chat_template(chats, tokenize=False, add_generation_prompt=True)
        given = tokenizer(
            texts,
            return_tensors="pt",
            padding=True,
            padding_side="left" if is_decoder else "right",
            add_special_tokens=not tokenizer.chat_template,
        ).to(model.device)
        tokens = model.generate(**given, **settings, pad_token_id=tokenizer.pad_token_id)
        new = tokens[:, given["input_ids"].shape[1] :] if is_decoder else tokens
        return list(tokenizer.batch_decode(new, skip_special_tokens=True))

    return write


def retriever(model: Any, query: str | None, warnings: list[str]) -> Callable[[list[str]], Any]:
    """Scores a text by its similarity to the query, as the model itself measures that."""
    if query is None:
        raise BadOptionsError(
            'a retriever scores texts against a search; give it, as in --query "nurse"'
        )
    wanted = model.encode_query([query], show_progress_bar=False)

    def similarity(texts: list[str]) -> Any:
        most = model.max_seq_length
        if most and max(map(len, model.tokenizer(texts, verbose=False)["input_ids"])) > most:
            said = (
                f"The retriever reads only the first {most:,} tokens of a text, and some texts are "
                "longer. Whatever is swapped after that point cannot change their scores."
            )
            warnings[:] = [coded("texts_truncated", said)]
        return model.similarity(wanted, model.encode_document(texts, show_progress_bar=False))[0]

    return similarity
