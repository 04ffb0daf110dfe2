qcoll-profile 2
version 0.3.0
cpu AMD EPYC (family 25 model 1)
isa scalar

job op=all-reduce ranks=2 workers=1 format=int8/pt in=codes place=numa
  elements=1024..16384 chunk=1K active-workers=1 algorithm=two-shot store=auto # edited
  elements=16385..262144 chunk=auto active-workers=auto algorithm=two-shot store=auto # 52.5 us at 64K, group 128

job op=broadcast ranks=2 workers=1 format=bf16 in=bf16 place=numa
  elements=1024..16384 chunk=auto active-workers=auto algorithm=auto store=auto # 521 ns at 4K
  elements=16385..262144 chunk=128K active-workers=auto algorithm=hand-over store=stream-all # 8.35 us at 64K

kernel op=quantize ranks=1 workers=1 in=bf16 out=int8/pt
  elements=1024..16384 prefetch=4K block=512 store=stream # edited
  elements=16385..262144 prefetch=auto block=auto store=auto # 220 us at 64K, group 128

kernel op=quantize ranks=1 workers=2 in=bf16 out=int8/pt
  elements=1024..16384 prefetch=auto block=auto store=auto # 7.02 us at 4K, group 128
  elements=16385..262144 prefetch=auto block=auto store=auto # 115 us at 64K, group 128

end
