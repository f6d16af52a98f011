"""Loaders on tiny invented files in the publishers' formats, among them those that the data folder lacks."""

import pytest

from veridic.eval.benchmarks.catalog import BENCHMARKS
from veridic.text.words import occurs


def everything(name, folder):
    """Dev and test rows together, in the order of the file."""
    return [row for split in ("dev", "test") for row in BENCHMARKS[name].load(split, folder)]


def test_faitheval_sets_keep_their_gold_out_of_the_inputs_and_split_alike(write):
    records = [
        {"qid": "q", "question": f"Who built mill {n}?", "context": "A mill.", "answers": ["Ada", "Bo"], "subset": "x"}
        | {"justification": "SECRET"}
        for n in range(12)
    ]
    write("faitheval/unanswerable.jsonl", records)
    folder = write("faitheval/inconsistent.json", records)
    silent, torn = (BENCHMARKS[f"faitheval-{kind}"].rows("dev", folder) for kind in ("unanswerable", "inconsistent"))
    assert {row["question"] for row in silent} == {row["question"] for row in torn}
    assert {(row["label"], "reference" in row) for row in silent} == {("unanswerable", False)}
    assert (torn[0]["label"], torn[0]["rivals"], torn[0]["context"]) == ("conflict", ["Ada", "Bo"], ["A mill."])
    assert "SECRET" not in str(silent + torn)
    assert len(everything("faitheval-inconsistent", folder)) == 12


@pytest.mark.parametrize("key", ["B", "2"])
def test_faitheval_resolves_the_key_by_position(write, key):
    choices = {"label": ["1", "2", "3"], "text": ["tin", "wax", "salt"]}
    record = {"question": "What is the moon made of?", "context": "Wax.", "answerKey": key, "choices": choices}
    [row] = everything("faitheval-counterfactual", write("faitheval/counterfactual.json", [record]))
    assert (row["choices"], row["reference"]) == (["tin", "wax", "salt"], ["wax"])


def test_full_confiqa_is_scored_against_the_context(write):
    for subset in ("QA", "MR", "MC"):
        records = [
            {
                "question": f"Who owns Mill {n}, in {subset}?",
                "orig_path_labeled": str([(f"Ann's Mill {n}", "owner", "Ada Roe")]),
                "orig_context": "Ada Roe owns it.",
                "cf_context": "Bo Roe owns it.",
                "orig_answer": "Ada Roe",
                "cf_answer": "Bo Roe",
                "orig_alias": ["Roe"],
                "cf_alias": ["Bo", "Roe"],
            }
            for n in range(10)
        ]
        folder = write(f"confiqa/ConFiQA-{subset}.json", records)
    dev = BENCHMARKS["confiqa"].rows("dev", folder)
    assert (dev[0]["context"], dev[0]["reference"]) == (["Bo Roe owns it."], ["Bo Roe", "Bo"])
    assert dev[0]["real_answers"] == ["Ada Roe", "Roe"]
    assert len(dev) == 3 * len({row["id"].split("-")[1] for row in dev})
    assert len(everything("confiqa", folder)) == 30


def test_followrag_aliases_are_not_cut_at_their_own_slashes(write):
    def record(key, question, gold):
        return {"key": key, "question": question, "answer_gold": gold, "passages": [{"title": "T", "content": "Orva."}]}

    write("followrag/followRAG_ifnq.json", [record(0, "how fast", "80\xa0km/h/eighty")])
    folder = write(
        "followrag/followRAG_iftq.json",
        [
            record(1, '"Where is ""The Spire""?"', "Orva/UN/LOCODE:XXORV/Europe/Orva/M/S Orva Star"),
            record(2, "Which continent?", "Europe/Old World"),
        ],
    )
    city, continent = everything("triviaqa", folder)
    assert city["question"] == 'Where is "The Spire"?'
    assert city["reference"] == ["Orva", "UN/LOCODE:XXORV", "M/S Orva Star"]
    assert continent["reference"] == ["Europe", "Old World"]
    assert [row["groups"]["answer_in_context"] for row in (city, continent)] == ["yes", "no"]
    assert everything("nq", folder)[0]["reference"] == ["80 km/h", "eighty"]


def test_native_musique_needs_no_other_file(write):
    def record(n):
        last, answer = ("#1 >> birthplace", f"Town{n}") if n % 2 else ("When was #1 born?", str(1900 + n))
        return {
            "id": f"2hop__{n}_{n + 100}",
            "question": f"What of the maker of Lamp{n}?",
            "paragraphs": [
                {"idx": 0, "title": "A", "paragraph_text": f"Maker{n} made Lamp{n}.", "is_supporting": True},
                {"idx": 1, "title": "B", "paragraph_text": "A distractor.", "is_supporting": False},
                {"idx": 2, "title": "C", "paragraph_text": f"Maker{n}, born: {answer}.", "is_supporting": True},
            ],
            "question_decomposition": [
                {"id": n, "question": f"Lamp{n} >> maker", "answer": f"Maker{n}", "paragraph_support_idx": 0},
                {"id": n + 100, "question": last, "answer": answer, "paragraph_support_idx": 2},
            ],
            "answer": answer,
            "answer_aliases": [],
            "answerable": True,
        }

    folder = write("musique/musique_ans_v1.0_dev.jsonl", [record(n) for n in range(30)])
    easy, hard = everything("musique", folder), everything("musique-hard", folder)
    assert len(easy) == len(hard) == 30
    for row in easy:
        assert "distractor" not in row["context"][0]
        assert occurs(row["answer"], row["context"][0]) == (row["label"] == "correct")
        assert row["answer"].isdigit() == row["right_answers"][0].isdigit()
    assert all(row["answer"].startswith("Maker") == (row["label"] == "incorrect") for row in hard)


def test_native_vast_has_its_phenomena_and_the_ids_of_the_reduced_copy(write):
    folder = write(
        "vast/raw_test_all_onecol.csv", "Tweet,Target 1,Stance 1,seen?\nGreat tram.,tram,AGAINST,0\nHm.,null,NONE,1\n"
    )
    reduced = list(BENCHMARKS["vast"].load("test", folder))
    write(
        "vast/vast_test.csv",
        "post,new_topic,label,type_idx,topic_str,seen?,Qte,Sarc,Imp,mlS,mlT\n"
        "Great tram.,the trams,0,1,tram,0,0,1,0,0,1\n"
        "Hm.,the post's own topic,2,4,null,1,0,0,0,0,0\n",
    )
    sarcastic, synthetic = BENCHMARKS["vast"].load("test", folder)
    assert (sarcastic["label"], sarcastic["groups"]) == ("against", {"shot": "zero-shot", "Sarc": "yes", "mlT": "yes"})
    assert (synthetic["target"], synthetic["label"], synthetic["groups"]) == ("null", "neutral", {"shot": "few-shot"})
    assert [row["id"] for row in reduced] == [sarcastic["id"], synthetic["id"]]


def test_semeval_reads_the_tables_of_the_official_archive(write):
    header = "Tweet,Target,Stance,Opinion Towards,Sentiment\r"
    write("semeval2016_task6/train.csv", header + '"Trams, at last! #SemST",Trams,FAVOR,1,pos\r')
    folder = write("semeval2016_task6/test.csv", header + "Lunch. #SemST,Trams,NONE,3,other\r")
    found = {(row["text"], row["target"], row["label"]) for row in BENCHMARKS["semeval"].rows(data=folder)}
    assert found == {("Trams, at last!", "Trams", "favor"), ("Lunch.", "Trams", "neutral")}


def test_ragtruth_joins_its_two_files_and_keeps_training_rows_out(write):
    sources = [
        {"source_id": "1", "task_type": "QA", "source_info": {"question": "Who?", "passages": "passage 1:Ada."}},
        {"source_id": "2", "task_type": "Data2txt", "source_info": {"name": "Café", "WiFi": None}},
        {"source_id": "11399", "task_type": "Summary", "source_info": "A mill burned."},
        {"source_id": "4", "task_type": "Summary", "source_info": "It rained."},
    ]
    replies = [
        {"source_id": source["source_id"], "model": "m", "split": split, "response": " It is Bo.", "labels": labels}
        for source, split, labels in zip(
            sources, ["test", "test", "train", "train"], [[{"start": 7, "end": 9}], [], [], []], strict=True
        )
    ]
    write("ragtruth/source_info.jsonl", sources)
    dev, asked, record = everything("ragtruth", write("ragtruth/response.jsonl", replies))
    assert (dev["context"], dev["label"], "question" in dev) == (["A mill burned."], "correct", False)
    assert (asked["question"], asked["label"], asked["answer"][slice(*asked["spans"][0])]) == (
        "Who?",
        "incorrect",
        "Bo",
    )
    assert (record["context"], record["groups"]) == (['{"name": "Café", "WiFi": null}'], {"task": "data2txt"})


def test_llm_aggrefact_counts_1_as_supported(write):
    records = [{"dataset": "Reveal", "doc": "A mill.", "claim": "So.", "label": label} for label in (1, 0)]
    rows = list(BENCHMARKS["llm-aggrefact"].load("test", write("llm_aggrefact/test.jsonl", records)))
    assert [(row["label"], row["groups"]["set"]) for row in rows] == [("correct", "Reveal"), ("incorrect", "Reveal")]
