"""A small study with known fixations, subjects and conditions."""

from tests.support.media import make_disc_image

# The frame is half the stored image's size. The disc is at (200, 100) in the frame.
FIXATION_TABLE = """image,subject,Start (ms),duration_ms,x,y,task
a,ann,0,100,100,200,free
a,ann,150,300,201,101,free
a,ann,500,200,202,98,free
a,../bob,0,100,103,204,search
a,../bob,350,200,198,102,search
a,cy,0,100,204,104,free
a,di,0,200,97,196,free
"""


def write_recorded_study(tmp_path):
    (tmp_path / "study/images").mkdir(parents=True)
    make_disc_image((400, 200), (800, 600), 30).save(tmp_path / "study/images/a.png")
    (tmp_path / "study/images.csv").write_text("image,width,height\na,400,300\n")
    (tmp_path / "study/fixations.csv").write_text(FIXATION_TABLE)
    (tmp_path / "study/dataset.json").write_text('{"sigma": 10, "origin": "top-left"}')
    (tmp_path / "boxes.csv").write_text("name,x,y,width,height\ndisc,320,120,160,160\n")
    return tmp_path / "study"
