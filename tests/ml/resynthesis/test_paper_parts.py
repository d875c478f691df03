import math

import pytest
import torch

from ml.resynthesis.paper import dissimilarity, inputs, pix2pix, sizes
from ml.resynthesis.paper.inputs import one_hot
from ml.runtime.device import device, seeded
from ml.segments.arrays import UNKNOWN

TINY = sizes.Size(
    32, 8, 4, gan_steps=1, warm_up=0.5, generator_rate=1e-3, detector_steps=3, detector_rate=1e-2
)


@pytest.fixture(autouse=True)
def _seed():
    with seeded(0):
        yield


def noise(*shape):
    return torch.randint(256, shape, dtype=torch.uint8).to(device())


def patches_of(masks):
    pictures = noise(len(masks), 3, *masks.shape[1:])
    return inputs.Patches.of(pictures, pictures, masks.to(device(), torch.uint8), 8)


def test_patches_join_into_the_picture_they_were_cut_from():
    picture = noise(1, 1, 32, 32)
    patches = inputs.cut(picture, 8)[:, 0]
    assert patches[1].equal(picture[0, 0, :8, 8:16])
    assert inputs.join(patches, 32).equal(picture[0, 0])


def test_a_class_the_gan_never_saw_has_no_channel():
    labels = torch.tensor([[[0, 200, 7, UNKNOWN]]], dtype=torch.uint8)
    assert one_hot(labels, (0, 200))[0, :, 0].tolist() == [[1, 0, 0, 0], [0, 1, 0, 0]]


def test_a_negative_is_from_another_photo_and_mostly_of_other_classes():
    patches = patches_of(torch.randint(2, (3, 8, 8)).repeat_interleave(4, 1).repeat_interleave(4, 2))
    anchors, negatives = patches.pick(200)
    assert len(anchors) > 190
    assert (patches.photo[anchors] != patches.photo[negatives]).all()
    assert (patches.labels[anchors] != patches.labels[negatives]).float().mean(dim=1).min() == 0.5


@pytest.mark.parametrize("value", [0, UNKNOWN])
def test_masks_that_offer_no_negative_leave_the_comparer_as_it_was(value):
    comparer = dissimilarity.Comparer.new("resize", TINY)
    before = [each.clone() for each in comparer.parameters()]
    dissimilarity.train(comparer, patches_of(torch.full((3, 32, 32), value)), TINY, 1, lambda *_: None)
    assert all(map(torch.equal, before, comparer.parameters()))


def test_negatives_vary_in_brightness_contrast_and_both_flips():
    patch = torch.tensor([[160, 80], [80, 80]], dtype=torch.uint8).expand(200, 3, 2, 2)
    changed = inputs.augment(patch)[:, 0].flatten(1)
    assert changed.argmax(dim=1).unique().tolist() == [0, 1, 2, 3]
    brightness = changed.mean(dim=1) / 100
    contrast = (changed.amax(dim=1) - changed.amin(dim=1)) / 80 / brightness
    for factor in (brightness, contrast):
        assert [factor.min(), factor.max()] == pytest.approx([0.8, 1.2], abs=0.02)


def test_a_matching_pair_is_flipped_as_one():
    picture = noise(1, 3, 8, 8).expand(2, -1, -1, -1)
    masks = torch.arange(2, dtype=torch.uint8, device=device()).view(2, 1, 1).expand(-1, 8, 8)
    real, positive, _ = inputs.Patches.of(picture, picture, masks, 8).triplets(100)
    assert real.equal(positive)
    assert len(real.unique(dim=0)) == 4


def test_lambda_weighs_only_the_matching_pairs():
    matching, differing = torch.tensor([0.2]).logit(), torch.tensor([0.6]).logit()
    assert dissimilarity.loss(matching, differing, 3) == pytest.approx(-3 * math.log(0.8) - math.log(0.6))


def test_unknown_pixels_teach_the_gan_nothing():
    networks = pix2pix.Generator((0, 1), TINY).to(device()), pix2pix.Discriminator(2, 4).to(device())
    labels, photos = noise(2, 32, 32) % 2, noise(2, 3, 32, 32) / 255
    labels[:, :16] = UNKNOWN

    def losses_with_white(rows):
        painted = photos.clone()
        painted[:, :, rows] = 1
        with seeded(0):
            return [each.item() for each in pix2pix.losses(*networks, painted, labels)]

    assert losses_with_white(slice(16)) == losses_with_white(slice(0)) != losses_with_white(slice(17))


def test_transfer_learning_trains_only_its_head():
    critic = pix2pix.Discriminator(2, TINY.width).to(device())
    comparer = dissimilarity.transfer(critic, TINY)
    head = comparer.head[1].weight.clone()
    patches = patches_of(torch.arange(250).view(-1, 1, 1).expand(-1, 8, 8))
    dissimilarity.train(comparer, patches, TINY, 1, lambda *_: None)
    kept = zip(comparer.extract.parameters(), critic.layers[:3].parameters(), strict=True)
    assert all(ours.equal(theirs) for ours, theirs in kept)
    assert not comparer.head[1].weight.equal(head)


def test_the_discriminator_scores_what_it_takes_for_real_low():
    critic = pix2pix.Discriminator(2, TINY.width).to(device()).eval()
    torch.nn.init.constant_(critic.layers[-1].bias, 50)
    scores = dissimilarity.fake_log_odds(critic, (0, 1), noise(3, 32, 32), noise(32, 32) % 2)
    assert scores.shape == (4, 4)
    assert scores.max() < -40


@pytest.mark.parametrize(("kind", "size"), [("cuda", sizes.FULL), ("cpu", sizes.SMALL)])
def test_the_full_size_is_for_a_gpu(monkeypatch, kind, size):
    monkeypatch.setattr(sizes, "device", lambda: torch.device(kind))
    assert sizes.for_this_machine() == size


def test_the_full_size_gan_passes_gradients_to_every_weight():
    generator, critic = pix2pix.Generator((0, 1), sizes.FULL), pix2pix.Discriminator(2, sizes.FULL.width)
    networks = torch.nn.ModuleList([generator, critic]).to(device())
    sum(pix2pix.losses(generator, critic, noise(1, 3, 256, 256) / 255, noise(1, 256, 256) % 2)).backward()
    assert all(0 < each.grad.norm() < math.inf for each in networks.parameters())


@pytest.mark.parametrize("head", dissimilarity.HEADS)
def test_the_full_size_comparer_has_vggs_widths_and_passes_gradients(head):
    comparer = dissimilarity.Comparer.new(head, sizes.FULL)
    widths = [layer.out_channels for layer in comparer.extract if isinstance(layer, torch.nn.Conv2d)]
    assert widths == [64, 64, 128, 128, 256, 256, 256]
    matching, differing = comparer(*noise(3, 1, 3, 32, 32) / 255)
    assert matching.shape == (1, 32, 32)
    assert (matching.unique().numel() == 1) == (head == "fully connected")
    dissimilarity.loss(matching, differing, 1).backward()
    assert all(each.grad.isfinite().all() and each.grad.any() for each in comparer.extract.parameters())
