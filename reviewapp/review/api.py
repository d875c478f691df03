from collections.abc import Mapping
from typing import Any, cast

from drf_spectacular.utils import extend_schema, inline_serializer
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from reviewapp.accounts import people
from reviewapp.api.protocol import shared, validated
from reviewapp.projects import tallies
from reviewapp.projects.access import May, item_for, project_for
from reviewapp.projects.cards import ItemSerializer, card
from reviewapp.projects.models import Project
from reviewapp.refusals import Refused
from reviewapp.review import decisions, fetching, queue
from reviewapp.review.models import Decision, Source
from reviewapp.teams import blinding

MAX_HELD = 12


class SelectionSerializer(serializers.Serializer):
    model = serializers.CharField(default=None, allow_null=True, allow_blank=True)
    view = serializers.CharField(default=None, allow_null=True, allow_blank=True)
    audit_only = serializers.BooleanField(default=False)


class TakeSerializer(SelectionSerializer):
    count = serializers.IntegerField(min_value=1, max_value=MAX_HELD, default=1)


class LeasedItemSerializer(ItemSerializer):
    chosen_by = serializers.ChoiceField(Source.values, help_text="An `audit` item carries no prediction.")


class KeySerializer(serializers.Serializer):
    key = serializers.CharField(
        max_length=100, default="", allow_blank=True, help_text="Makes it safe to send this again."
    )


class NewDecisionSerializer(KeySerializer):
    label = serializers.CharField(max_length=30, help_text="One of the workflow's labels, or `skip`.")  # type: ignore[assignment]
    note = serializers.CharField(max_length=decisions.MAX_NOTE, default="", allow_blank=True)
    duration_ms = serializers.IntegerField(min_value=0, max_value=2**31 - 1, default=None, allow_null=True)
    revision = serializers.IntegerField(
        min_value=1, default=None, allow_null=True, help_text="Default: the one that was handed to you."
    )
    overrule = serializers.BooleanField(
        default=False, help_text="Not a second opinion, even if the item was handed to you for one."
    )


class DecisionSerializer(serializers.Serializer):
    id = serializers.IntegerField()
    item = serializers.IntegerField(source="item_id")
    revision = serializers.IntegerField()
    action = serializers.CharField()
    label = serializers.CharField()  # type: ignore[assignment]
    note = serializers.CharField()
    reviewer = serializers.CharField(allow_null=True)
    chosen_by = serializers.CharField(source="source")
    duration_ms = serializers.IntegerField(allow_null=True)
    model_said = serializers.JSONField(allow_null=True)
    created_at = serializers.DateTimeField()


def _selection(asked: dict[str, Any]) -> queue.Selection:
    return queue.Selection(
        asked["model"] or None, asked["view"] or None, Source.AUDIT.value if asked["audit_only"] else None
    )


def _cards(project: Project, held: list[queue.Held]) -> list[dict[str, Any]]:
    found = fetching.by_id([lease.item_id for lease in held])
    items = {pk: blinding.forget_label(item) for pk, item in found.items()}
    return [
        {**card(project, items[lease.item_id], blind=lease.source == Source.AUDIT), "chosen_by": lease.source}
        for lease in held
        if lease.item_id in items  # Unless it has just been erased.
    ]


@extend_schema(
    summary="The next item, leased to you",
    description="It is yours, and you get it again, until you decide or skip it or ten minutes pass.",
    tags=["review"],
    request=SelectionSerializer,
    responses={200: LeasedItemSerializer, 204: None},
)
@api_view(["POST"])
def next_item(request: Request, slug: str) -> Response:
    project = project_for(request.user, slug, may=May.REVIEW)
    among = _selection(validated(SelectionSerializer, request.data))
    if cards := _cards(project, queue.take(project=project, reviewer=people.signed_in(request), among=among)):
        return Response(cards[0])
    if among.family and not project.scopes.filter(family=among.family).exists():
        raise Refused(f"This project has no car model “{among.family}”.")
    if among.name and not project.scopes.filter(name=among.name).exists():
        raise Refused(f"This project has no view “{among.name}”.")
    return Response(status=204)


@extend_schema(
    summary="Several next items, and the state of the queue",
    tags=["review"],
    request=TakeSerializer,
    responses=inline_serializer(
        "Queue",
        {
            "items": LeasedItemSerializer(many=True),
            "labelled": serializers.IntegerField(),
            "total": serializers.IntegerField(),
            "with_others": serializers.IntegerField(help_text="Counted only when there are no items."),
            "back_at": serializers.DateTimeField(allow_null=True),
        },
    ),
)
@api_view(["POST"])
def take(request: Request, slug: str) -> Response:
    project, reviewer = project_for(request.user, slug, may=May.REVIEW), people.signed_in(request)
    asked = validated(TakeSerializer, request.data)
    among = _selection(asked)
    held = queue.take(project=project, reviewer=reviewer, count=asked["count"], among=among)
    others = (
        queue.Elsewhere(0, None) if held else queue.elsewhere(project=project, reviewer=reviewer, among=among)
    )
    counts = tallies.total(project)
    return Response(
        {
            "items": _cards(project, held),
            "labelled": counts.total() - counts[""],
            "total": counts.total(),
            "with_others": others.count,
            "back_at": others.back_at,
        }
    )


@extend_schema(methods=["GET"], summary="An item's history", responses=DecisionSerializer(many=True))
@extend_schema(
    methods=["POST"], summary="Decide", request=NewDecisionSerializer, responses={201: DecisionSerializer}
)
@extend_schema(tags=["review"])
@api_view(["GET", "POST"])
def item_decisions(request: Request, item_id: int) -> Response:
    if request.method == "GET":
        item = item_for(request.user, item_id, may=May.SEE)
        history = Decision.objects.filter(item=item)
        if blinding.veil([item], request.user):
            history = history.filter(revision__lt=item.revision)
        return Response(
            DecisionSerializer(
                history.select_related("reviewer").defer("content").order_by("pk"), many=True
            ).data
        )
    item = item_for(request.user, item_id, may=May.REVIEW)
    sent = validated(NewDecisionSerializer, request.data)
    decision = decisions.record(
        item=item, reviewer=people.signed_in(request), more=cast(Mapping[str, Any], request.data), **sent
    )
    return Response(shared(DecisionSerializer).to_representation(decision), status=201)


@extend_schema(
    summary="Take back your label or skip",
    tags=["review"],
    request=KeySerializer,
    responses={201: DecisionSerializer},
)
@api_view(["POST"])
def undo(request: Request, item_id: int) -> Response:
    item = item_for(request.user, item_id, may=May.REVIEW)
    decision = decisions.undo(
        item=item, reviewer=people.signed_in(request), **validated(KeySerializer, request.data)
    )
    return Response(shared(DecisionSerializer).to_representation(decision), status=201)
