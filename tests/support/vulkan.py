"""Runs SPIR-V straight on the Vulkan driver. wgpu would take it too, but only through naga."""

import re

ANY_STAGE = 0x10000
ANY_MEMORY_ACCESS = 0x8000 | 0x10000
GENERAL_LAYOUT = 1


class Vulkan:
    """Objects other than memory are left for the end of the process to free."""

    def __init__(self, vk):
        self.vk = vk
        application = vk.VkApplicationInfo(apiVersion=vk.VK_MAKE_VERSION(1, 3, 0))
        instance = vk.vkCreateInstance(vk.VkInstanceCreateInfo(pApplicationInfo=application), None)
        physical = vk.vkEnumeratePhysicalDevices(instance)[0]
        queue = vk.VkDeviceQueueCreateInfo(queueFamilyIndex=0, pQueuePriorities=[1.0])
        features = vk.vkGetPhysicalDeviceFeatures(physical)
        features.robustBufferAccess = False  # the shader's own checks must do
        info = vk.VkDeviceCreateInfo(pQueueCreateInfos=[queue], pEnabledFeatures=features)
        self.device = vk.vkCreateDevice(physical, info, None)
        self.queue = vk.vkGetDeviceQueue(self.device, 0, 0)
        self.pool = self.create("CommandPool", queueFamilyIndex=0)

    def create(self, what, **fields):
        info = getattr(self.vk, f"Vk{what}CreateInfo")(**fields)
        return getattr(self.vk, f"vkCreate{what}")(self.device, info, None)

    def run(self, code, job, constants=None, pushed=b""):
        """`constants` has the four bytes of each specialization constant, by id."""
        vk = self.vk
        info = vk.VkCommandBufferAllocateInfo(commandPool=self.pool, commandBufferCount=1)
        self.commands, self.memories = vk.vkAllocateCommandBuffers(self.device, info)[0], []
        vk.vkBeginCommandBuffer(self.commands, vk.VkCommandBufferBeginInfo())
        bound = {key: self.resource(resource) for key, resource in job.resources.items()}
        layout = self.bind(bound)
        if pushed:
            data, stage = vk.ffi.from_buffer(pushed), vk.VK_SHADER_STAGE_COMPUTE_BIT
            vk.vkCmdPushConstants(self.commands, layout, stage, 0, len(pushed), data)
        vk.vkCmdBindPipeline(self.commands, 1, self.pipeline(code, job.entry, layout, constants))
        self.barrier()
        vk.vkCmdDispatch(self.commands, job.workgroups, 1, 1)
        self.barrier()
        views = {key: bound[key][2]() for key in job.outputs()}
        vk.vkEndCommandBuffer(self.commands)
        vk.vkQueueSubmit(self.queue, 1, [vk.VkSubmitInfo(pCommandBuffers=[self.commands])], None)
        vk.vkQueueWaitIdle(self.queue)
        results = {key: bytes(view) for key, view in views.items()}
        for memory in self.memories:
            vk.vkFreeMemory(self.device, memory, None)
        return results

    def barrier(self, images=()):
        vk, access = self.vk, ANY_MEMORY_ACCESS
        memory = [vk.VkMemoryBarrier(srcAccessMask=access, dstAccessMask=access)]
        vk.vkCmdPipelineBarrier(
            self.commands, ANY_STAGE, ANY_STAGE, 0, 1, memory, 0, None, len(images), images or None
        )

    def pipeline(self, code, entry, layout, constants):
        vk, constants, specialization = self.vk, constants or {}, None
        data = vk.ffi.from_buffer(b"".join(constants.values()))
        if constants:
            entries = [vk.VkSpecializationMapEntry(n, 4 * i, 4) for i, n in enumerate(constants)]
            specialization = vk.VkSpecializationInfo(
                pMapEntries=entries, dataSize=len(data), pData=data
            )
        stage = vk.VkPipelineShaderStageCreateInfo(
            stage=vk.VK_SHADER_STAGE_COMPUTE_BIT,
            module=self.create("ShaderModule", codeSize=len(code), pCode=code),
            pName=entry,
            pSpecializationInfo=specialization,
        )
        info = vk.VkComputePipelineCreateInfo(stage=stage, layout=layout)
        return vk.vkCreateComputePipelines(self.device, None, 1, [info], None)[0]

    def bind(self, bound):
        vk, layouts = self.vk, []
        for group in range(max([group + 1 for group, _ in bound], default=1)):
            bindings = [
                vk.VkDescriptorSetLayoutBinding(binding, row[0], 1, vk.VK_SHADER_STAGE_COMPUTE_BIT)
                for (owner, binding), row in bound.items()
                if owner == group
            ]
            layouts.append(self.create("DescriptorSetLayout", pBindings=bindings or None))
        sizes = [vk.VkDescriptorPoolSize(kind, 32) for kind in (0, 2, 3, 6, 7)]
        pool = self.create("DescriptorPool", maxSets=len(layouts), pPoolSizes=sizes)
        info = vk.VkDescriptorSetAllocateInfo(descriptorPool=pool, pSetLayouts=layouts)
        sets = vk.vkAllocateDescriptorSets(self.device, info)
        for (group, binding), (kind, fields, _) in bound.items():
            write = vk.VkWriteDescriptorSet(
                dstSet=sets[group],
                dstBinding=binding,
                descriptorCount=1,
                descriptorType=kind,
                **fields,
            )
            vk.vkUpdateDescriptorSets(self.device, 1, [write], 0, None)
        pushed = [vk.VkPushConstantRange(vk.VK_SHADER_STAGE_COMPUTE_BIT, 0, 128)]
        layout = self.create("PipelineLayout", pSetLayouts=layouts, pPushConstantRanges=pushed)
        vk.vkCmdBindDescriptorSets(self.commands, 1, layout, 0, len(layouts), sets, 0, None)
        return layout

    def resource(self, resource):
        """The descriptor's type, its fields, and a way to get at the contents afterwards."""
        vk = self.vk
        if hasattr(resource, "levels"):
            return self.texture(resource)
        if hasattr(resource, "compares"):
            edges = {
                f"addressMode{axis}": vk.VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_EDGE for axis in "UVW"
            }
            compare = {"compareEnable": resource.compares, "compareOp": vk.VK_COMPARE_OP_LESS}
            sampler = self.create(
                "Sampler", magFilter=1, minFilter=1, maxLod=32, **edges, **compare
            )
            return 0, {"pImageInfo": [vk.VkDescriptorImageInfo(sampler=sampler)]}, None
        buffer, view = self.buffer(resource.data)
        info = vk.VkDescriptorBufferInfo(buffer, 0, len(resource.data))
        return 6 if resource.kind == "uniform" else 7, {"pBufferInfo": [info]}, lambda: view

    def memory(self, needs):
        """A software driver's first memory type is visible to the host, and coherent."""
        info = self.vk.VkMemoryAllocateInfo(allocationSize=needs.size, memoryTypeIndex=0)
        self.memories.append(self.vk.vkAllocateMemory(self.device, info, None))
        return self.memories[-1]

    def buffer(self, data):
        vk = self.vk
        buffer = self.create("Buffer", size=len(data), usage=0x33)  # copies, uniform, storage
        memory = self.memory(vk.vkGetBufferMemoryRequirements(self.device, buffer))
        vk.vkBindBufferMemory(self.device, buffer, memory, 0)
        view = vk.vkMapMemory(self.device, memory, 0, len(data), 0)
        view[:] = data
        return buffer, view

    def image(self, texture, format):
        vk, is_3d = self.vk, texture.view == "3d"
        image = self.create(
            "Image",
            flags=vk.VK_IMAGE_CREATE_CUBE_COMPATIBLE_BIT if "cube" in texture.view else 0,
            imageType={"1d": 0, "3d": 2}.get(texture.view, 1),
            format=format,
            extent=vk.VkExtent3D(*texture.size[:2], texture.size[2] if is_3d else 1),
            mipLevels=len(texture.levels),
            arrayLayers=1 if is_3d else texture.size[2],
            samples=texture.samples,
            usage=0xB if texture.access else 0x7,  # copies, and storage or sampling
        )
        memory = self.memory(vk.vkGetImageMemoryRequirements(self.device, image))
        vk.vkBindImageMemory(self.device, image, memory, 0)
        if texture.samples > 1:
            size = len(texture.levels[0]) * texture.samples
            vk.vkMapMemory(self.device, memory, 0, size, 0)[:] = bytes(size)
        return image

    def texture(self, texture):
        vk, is_3d = self.vk, texture.view == "3d"
        channels, bits, kind = re.fullmatch(r"(\D+)(\d+)(\D+)", texture.format).groups()
        name = "".join(channel + bits for channel in channels.replace("depth", "d"))
        format = getattr(vk, f"VK_FORMAT_{name}_{kind.replace('float', 'sfloat')}".upper())
        image, aspect = self.image(texture, format), 2 if channels == "depth" else 1
        layers = 1 if is_3d else texture.size[2]
        whole = vk.VkImageSubresourceRange(aspect, 0, len(texture.levels), 0, layers)
        change = vk.VkImageMemoryBarrier(
            newLayout=GENERAL_LAYOUT, image=image, subresourceRange=whole
        )
        self.barrier([change])
        staged = []
        for level, data in enumerate(texture.levels if texture.samples == 1 else []):
            width, height, depth = texture.level_size(level)
            region = vk.VkBufferImageCopy(
                imageSubresource=vk.VkImageSubresourceLayers(aspect, level, 0, layers),
                imageExtent=vk.VkExtent3D(width, height, depth if is_3d else 1),
            )
            staged.append((*self.buffer(data), region))
            vk.vkCmdCopyBufferToImage(
                self.commands, staged[-1][0], image, GENERAL_LAYOUT, 1, [region]
            )

        def read_back():
            buffer, contents, region = staged[0]
            vk.vkCmdCopyImageToBuffer(self.commands, image, GENERAL_LAYOUT, buffer, 1, [region])
            return contents

        kind = getattr(vk, "VK_IMAGE_VIEW_TYPE_" + texture.view.upper().replace("-", "_"))
        view = self.create(
            "ImageView", image=image, viewType=kind, format=format, subresourceRange=whole
        )
        info = vk.VkDescriptorImageInfo(imageView=view, imageLayout=GENERAL_LAYOUT)
        return 3 if texture.access else 2, {"pImageInfo": [info]}, read_back
