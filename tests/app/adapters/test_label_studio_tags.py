import pytest

from app.errors import Invalid
from app.web.adapters.label_studio.tags import Tag, read_tag


def view(*tags, text='<Text name="shown" value="$comment"/>'):
    return f"<View><Header value='Read this'/><View>{text}</View>{''.join(tags)}</View>"


def choices(name, extra=""):
    options = '<View><Choice value="Grün &amp; bunt"/></View><Choice value="Cooking" alias="kitchen"/>'
    return f'<Choices name="{name}" toName="shown" {extra}>{options}</Choices>'


def test_the_question_is_the_one_single_choice_about_a_text():
    others = choices("tags", 'choice="multiple"'), choices("spans", 'perRegion="true"'), "<!-- <Choices/> -->"
    question = Tag("topic", "shown", "comment", ("Grün & bunt", "kitchen"))
    assert read_tag("\n" + view(*others, choices("topic")), "") == question
    assert read_tag(view(choices("tone"), choices("topic")), "topic") == question


@pytest.mark.parametrize(
    ("configuration", "cause"),
    [
        (view(choices("tone"), choices("topic")), "asks 'tone', 'topic'.*label_studio_question"),
        (view(), "needs a <Choices> tag"),
        (view(choices("topic"), text='<Image name="shown" value="$photo"/>'), "needs a <Choices> tag"),
        (view(choices("topic"), text='<Text name="shown" value="$file" valueType="url"/>'), "needs a <Choices> tag"),
        ("<View>\0\ud800", "is not XML"),
        ('<!DOCTYPE View [<!ENTITY word "word">]><View>&word;</View>', "document type declaration"),
        ("<View>" * 50_000 + "</View>" * 50_000, "needs a <Choices> tag"),
        (" " * 1_000_001, "more than 1,000,000 characters"),
    ],
    ids=range(8),
)
def test_a_configuration_without_one_clear_question_is_refused(configuration, cause):
    with pytest.raises(Invalid, match=cause):
        read_tag(configuration, "")
