import pytest

from earmark.audio.folders import labelled_clips
from tests.errors import refused

SHEETS = {
    "clean": "file,start,end,label\nshow.mp3,1.5,62.25,news\nshow.mp3,70,80,advert\n",
    "semicolons": "file;start;end;label\nshow.mp3;1,5;62,250;news\nshow.mp3;70;80;advert\n",
    "tabs": "file\tstart\tend\tlabel\nshow.mp3\t1.5\t62.25\tnews\nshow.mp3\t70\t80\tadvert",
    "excel": '\ufeffLabel,File Name,Start (s),END\r\nnews,show.mp3,"1,5","62,25"\r\n'
    ",,,\r\nadvert,show.mp3,70,80\r\n",
    "title": "Cue sheet, week 3;;;\n\nFile;Start;End;Class\n show.mp3 ;0:01.5;0:01:02,25;news\n"
    "\nshow.mp3;1:10;80;advert\n",
}


def sheet(tmp_path, text, encoding="utf-8"):
    (tmp_path / "cues.CSV").write_bytes(text.encode(encoding))
    return labelled_clips([tmp_path / "cues.CSV"])


@pytest.mark.parametrize("kind", SHEETS)
def test_sheets_read_like_the_clean_one(tmp_path, kind):
    found = [(c.path, c.start, c.end, c.label, c.source) for c in sheet(tmp_path, SHEETS[kind])]
    show = tmp_path / "show.mp3"
    assert found == [(show, 1.5, 62.25, "news", "show.mp3"), (show, 70, 80, "advert", "show.mp3")]


@pytest.mark.parametrize("time", ["1,200.5", "1.200,5", "1\xa0200,5", "1.2005E+03", "20:00.5"])
def test_times_as_spreadsheets_format_them(tmp_path, time):
    assert sheet(tmp_path, f"file;label;start\na;x;{time}\n")[0].start == 1200.5


def test_labels_that_differ_in_case_are_one(tmp_path):
    assert {clip.label for clip in sheet(tmp_path, "file,label\na,News\nb,NEWS\n")} == {"News"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('file,label,start\na,x,"1,234"\n', "line 2.*thousands"),
        ("file;label;start;end\na;x;0,5;1.234\n", "line 2.*thousands"),
        ("file,label,start\na,x,1,5\n", "line 2.*more cells"),
        ("file,label,start\n\na,x,soon\n", "line 3.*not a time"),
        ("file,label\na,\n", "`label` is empty"),
        ("a,x\nb,y\n", "no header"),
        ("file,label\n", "no rows"),
    ],
)
def test_a_doubtful_sheet_names_the_cause(tmp_path, text, cause):
    with refused("bad_sheet", cause):
        sheet(tmp_path, text)


def test_another_encoding_is_named(tmp_path):
    with refused("bad_sheet", "UTF-8"):
        sheet(tmp_path, "file,label\na,Sirène\n", "cp1252")


def test_clutter_is_passed_over_and_subfolders_are_sources(tmp_path):
    names = [".DS_Store", "README", "__MACOSX/a/x.wav", "a/._x.wav", "a/notes.TXT", "a/Thumbs.db"]
    for name in [*names, "a/x.WAV", "a/day/1.m4a", "a/day/2"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    found = [(clip.label, clip.source, clip.path.name) for clip in labelled_clips([tmp_path])]
    assert found == [("a", "a/x.WAV", "x.WAV"), ("a", "a/day", "1.m4a"), ("a", "a/day", "2")]
    (tmp_path / "loose.wav").touch()
    with refused("unlabelled_file"):
        labelled_clips([tmp_path])


def test_a_pattern_finds_source_and_fold(tmp_path):
    (tmp_path / "rain").mkdir()
    (tmp_path / "rain" / "3-1234-A.ogg").touch()
    (clip,) = labelled_clips([tmp_path], r"(?P<fold>\d)-(?P<source>\d+)")
    assert (clip.fold, clip.source) == ("3", "1234")
