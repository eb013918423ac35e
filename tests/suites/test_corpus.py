from collections import Counter

import numpy as np
import pytest
import soundfile

from sepbench.errors import InputError
from sepbench.suites.corpus import STARTER, Corpus
from sepbench.suites.loading import load_suite
from tests.scenes.files import save, speech


def fill(root, names):
    for index, name in enumerate(names):
        save(root / name, speech(index, 0.05) * (1 + index))
    return root


def summary(root):
    return [(one.name, one.sex, [clip.name for clip in one.clips]) for one in Corpus(root).speakers]


def test_timit_is_read_from_sphere_without_its_shared_sentences(tmp_path):
    for index, speaker in enumerate(["TRAIN/DR1/FCJF0", "TEST/DR2/MWEW0"]):
        (folder := tmp_path / speaker).mkdir(parents=True)
        for sentence in ("SA1", "SI648", "SX37"):
            soundfile.write(folder / f"{sentence}.WAV", speech(index), 16_000, format="NIST")
        (folder / "SX37.PHN").write_text("0 3050 h#")
    assert summary(tmp_path) == [
        ("fcjf0", "f", ["SI648.WAV", "SX37.WAV"]),
        ("mwew0", "m", ["SI648.WAV", "SX37.WAV"]),
    ]
    loaded = load_suite("huang-1", tmp_path)
    assert loaded.render(loaded.suite.scenes[0]).dry.shape == (2, 64_000)
    assert "repeated" in loaded.notes[0]


@pytest.mark.parametrize("given", [".", "LibriSpeech", "LibriSpeech/dev-clean"])
def test_librispeech_takes_sexes_from_its_table(tmp_path, given):
    fill(
        tmp_path / "LibriSpeech/dev-clean",
        ["84/1/84-1-0000.wav", "84/2/84-2-0000.wav", "174/5/174-5-0000.wav"],
    )
    (tmp_path / "LibriSpeech/SPEAKERS.TXT").write_text(
        ";ID |SEX|\n84   | F | dev-clean | 8 | A\n174  | M | x | 8 | B\n"
    )
    assert summary(tmp_path / given) == [
        ("174", "m", ["174-5-0000.wav"]),
        ("84", "f", ["84-1-0000.wav", "84-2-0000.wav"]),
    ]


@pytest.mark.parametrize("given", [".", "Speech"])
def test_stray_files_spaces_and_other_scripts_do_no_harm(tmp_path, given):
    fill(tmp_path, ["Speech/F_陳 1_a.WAV", "Speech/f_陳 1_b.wav", "Speech/m_jo_1.wav", "music/song_bass.wav"])
    for stray in ("._m_jo_1.wav", ".DS_Store", "notes.txt"):
        (tmp_path / "Speech" / stray).write_text("not audio")
    assert summary(tmp_path / given) == [
        ("f_陳 1", "f", ["F_陳 1_a.WAV", "f_陳 1_b.wav"]),
        ("m_jo", "m", ["m_jo_1.wav"]),
    ]


def test_a_folder_for_each_speaker_leaves_sexes_unknown(tmp_path):
    fill(tmp_path, ["wav48/p225/1.wav", "wav48/mary2/1.wav"])
    assert summary(tmp_path) == [("mary2", "", ["1.wav"]), ("p225", "", ["1.wav"])]
    with pytest.raises(InputError, match=r"needs 1 male speakers, and .* has 0"):
        load_suite("huang-1", tmp_path)


def test_a_missing_part_is_named(tmp_path):
    fill(tmp_path, ["events/cat_1.wav"])
    with pytest.raises(InputError, match="holds no speech"):
        load_suite("demo", tmp_path)
    with pytest.raises(InputError, match="holds no music"):
        load_suite("ushijima-music", tmp_path)
    with pytest.raises(InputError, match="absent cannot be read"):
        load_suite("demo", tmp_path / "absent")


@pytest.mark.parametrize(("speakers", "most_uses"), [(8, 9), (16, 5), (300, 1)])
def test_huang_2_has_32_different_mixtures_at_each_of_five_angle_pairs(tmp_path, speakers, most_uses):
    fill(tmp_path, [f"{'fm'[number % 2]}_{number}_{take}.wav" for number in range(speakers) for take in "ab"])
    loaded = load_suite("huang-2", tmp_path)
    assert list(Counter(scene.conditions["angles"] for scene in loaded.suite.scenes).values()) == [32] * 5
    casts = {frozenset(source.clips[0] for source in scene.recipe.sources) for scene in loaded.suite.scenes}
    assert len(casts) == 32
    assert all(len(set(scene.groups)) == 2 for scene in loaded.suite.scenes)
    assert (
        max(Counter(name for scene in loaded.suite.scenes[:32] for name in scene.groups).values())
        <= most_uses
    )
    assert len(loaded.paths) <= 64 * 2 + 1  # only what is used is hashed


def test_stems_are_aligned_and_all_audible(tmp_path):
    for index, stem in enumerate(["bass", "vocals", "mixture"]):
        save(
            tmp_path / f"music/My Song/{stem}.wav",
            np.concatenate([np.zeros(48_000 * index), speech(index, 6 - 3 * index)]),
        )
    (tmp_path / "s.toml").write_text(
        'version = 1\n[[scenes]]\nmaterial = "music"\nazimuths = [0, 30]\nseconds = 1'
    )
    (scene,) = load_suite(tmp_path / "s.toml", tmp_path).suite.scenes
    first, second = scene.recipe.sources
    assert {first.clips[0].name, second.clips[0].name} == {"bass.wav", "vocals.wav"}
    assert first.start == second.start > 2
    assert scene.groups == ("My Song",)


def test_the_starter_corpus_has_two_recordings_of_each_event():
    assert STARTER.events.keys() == {"bird", "cat", "dog", "machine"}
    assert min(map(len, STARTER.events.values())) >= 2
